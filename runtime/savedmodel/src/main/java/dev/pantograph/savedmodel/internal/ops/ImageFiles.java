package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import com.google.common.collect.Streams;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.IndexColorModel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import javax.imageio.ImageIO;
import javax.imageio.ImageReadParam;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;

/**
 * Decodes JPEG, PNG, BMP and still GIF files to {@code [height, width, channels]}. As in
 * TensorFlow, no colour profile is applied.
 */
final class ImageFiles {
  private static final long MAX_PIXELS = 1 << 26;

  /** What a pixel may cost, in the decoder's image and in the tensor. */
  private static final int PIXEL_BYTES = 8;

  /** Where a PNG file gives its kind of colour, and the bit that says that it is not grey. */
  private static final int PNG_COLOUR_TYPE = 25;

  private static final int PNG_COLOURED = 2;

  /**
   * The shares of red, green and blue in grey, as libpng has them: in units of 2 to the power of
   * -15.
   */
  private static final int[] GREY = {9797, 19234, 3737};

  private static final int OPAQUE = 0xFFFF;

  private ImageFiles() {}

  private interface Reading {
    HostArray read(ImageReader reader) throws IOException;
  }

  static void addTo(ImportRules rules) {
    rules.single(
        "DecodeJpeg DecodePng DecodeBmp DecodeImage",
        1,
        "image",
        node -> decode(node, (in, image) -> image));
    rules.single(
        "DecodeAndCropJpeg",
        2,
        "image",
        node ->
            decode(
                node,
                (in, image) ->
                    HostNode.compute(
                        image,
                        x -> {
                          List<Expr> window = Sizes.entries(x.constant(in.get(1)).reshape(4));
                          return Layouts.slice(
                              Layouts.slice(x, 0, window.get(0), window.get(2)),
                              1,
                              window.get(1),
                              window.get(3));
                        })));
    rules.single(
        "DecodeGif",
        1,
        "image",
        node ->
            HostNode.single(
                node,
                TensorType.of(DType.UINT8, 1, -1, -1, 3),
                in ->
                    HostNode.compute(
                        pixels(Texts.only(in.get(0)), 3, DType.UINT8),
                        x -> Layouts.expandDims(x, 0))));
    rules.single(
        "ExtractJpegShape",
        1,
        "image_shape",
        node -> {
          DType dtype = node.dtype("output_type", DType.INT32);
          return HostNode.single(
              node,
              TensorType.of(dtype, 3),
              in ->
                  reading(
                      Texts.only(in.get(0)),
                      reader ->
                          HostNode.integers(
                              dtype,
                              LongStream.of(
                                  reader.getHeight(0),
                                  reader.getWidth(0),
                                  reader.getImageTypes(0).next().getNumBands()))));
        });
  }

  private static Expr decode(
      ImportedNode node, BiFunction<List<HostArray>, HostArray, HostArray> finish) {
    long channels = node.integer("channels", 0);
    DType dtype = node.dtype("dtype", DType.UINT8);
    require(channels >= 0 && channels <= 4, "an image has at most 4 channels, not %d.", channels);
    require(
        dtype == DType.UINT8 || dtype == DType.UINT16 || dtype == DType.FLOAT32,
        "an image is decoded to uint8, uint16 or float32, not %s.",
        dtype);
    if (node.integer("ratio", 1) != 1) {
      throw unimplemented("%s is supported only with a ratio of 1.", node.type());
    }
    boolean givesFrames = node.type().equals("DecodeImage") && node.flag("expand_animations", true);
    return HostNode.single(
        node,
        TensorType.of(dtype, -1, -1, channels == 0 ? -1 : channels),
        in -> {
          String file = Texts.only(in.get(0));
          if (givesFrames && file.startsWith("GIF")) {
            throw unimplemented(
                "DecodeImage takes a GIF only without expand_animations, since that would add an"
                    + " axis.");
          }
          return finish.apply(in, pixels(file, (int) channels, dtype));
        });
  }

  private static HostArray reading(String file, Reading body) {
    try (ImageInputStream in =
        new MemoryCacheImageInputStream(new ByteArrayInputStream(Texts.bytes(file)))) {
      ImageReader reader =
          Streams.stream(ImageIO.getImageReaders(in))
              .filter(each -> formatOf(each).matches("jpeg|png|gif|bmp"))
              .findFirst()
              .orElseThrow(() -> invalidArgument("this is not a JPEG, PNG, GIF or BMP file."));
      try {
        reader.setInput(in, false, true);
        // The decoder would fill what is missing with grey.
        reader.addIIOReadWarningListener(
            (source, warning) ->
                require(
                    !warning.matches("(?i).*(truncated|premature).*"), "the image is truncated."));
        return body.read(reader);
      } finally {
        reader.dispose();
      }
    } catch (PantographException failure) {
      throw failure;
    } catch (IOException | RuntimeException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "the image is damaged: " + e.getMessage() + ".", e);
    }
  }

  private static String formatOf(ImageReader reader) {
    return reader.getOriginatingProvider().getFormatNames()[0].toLowerCase(Locale.ROOT);
  }

  /** With 0 channels, it has those of the file. */
  private static HostArray pixels(String file, int channels, DType dtype) {
    return reading(
        file,
        reader -> {
          long count = (long) reader.getWidth(0) * reader.getHeight(0);
          if (count > MAX_PIXELS) {
            throw Errors.of(
                Code.RESOURCE_EXHAUSTED,
                "the image claims %d pixels, and at most %d are decoded.",
                count,
                MAX_PIXELS);
          }
          Limits.requireHeap(count * PIXEL_BYTES, "an image of " + count + " pixels");
          String format = formatOf(reader);
          if (format.equals("gif") && reader.getNumImages(true) > 1) {
            throw unimplemented("a GIF is supported only with one frame.");
          }
          ImageReadParam options = reader.getDefaultReadParam();
          if (format.equals("jpeg")) {
            // Its own grey, or its own profile, spares the image any conversion.
            Streams.stream(reader.getImageTypes(0))
                .filter(
                    type ->
                        channels == 1
                            ? type.getNumBands() == 1
                            : type.getNumBands() == 3
                                && !type.getColorModel().getColorSpace().isCS_sRGB())
                .findFirst()
                .ifPresent(options::setDestinationType);
          }
          BufferedImage image = reader.read(0, options);
          ColorModel model = image.getColorModel();
          if (model.getColorSpace().getType() == ColorSpace.TYPE_CMYK) {
            throw unimplemented("an image in CMYK is not supported. Convert it to RGB.");
          }
          int colours =
              format.equals("png") && (file.charAt(PNG_COLOUR_TYPE) & PNG_COLOURED) == 0
                  ? 1
                  : model.getNumColorComponents();
          return copy(
              image,
              channels > 0
                  ? channels
                  : colours + (model.hasAlpha() && !format.equals("gif") ? 1 : 0),
              dtype);
        });
  }

  private static HostArray copy(BufferedImage image, int channels, DType dtype) {
    HostArray out =
        HostArray.zeros(TensorType.of(dtype, image.getHeight(), image.getWidth(), channels));
    ColorModel model = image.getColorModel();
    int bands = image.getRaster().getNumBands();
    int[] row = new int[image.getWidth() * bands];
    int[] rgba = new int[4];
    int next = 0;
    for (int y = 0; y < image.getHeight(); y++) {
      image.getRaster().getPixels(0, y, image.getWidth(), 1, row);
      for (int at = 0; at < row.length; at += bands) {
        widen(model, row, at, rgba);
        for (int channel = 0; channel < channels; channel++) {
          int value =
              channels > 2
                  ? rgba[channel]
                  : channel == 1 ? rgba[3] : grey(rgba, dtype == DType.UINT8 ? Byte.SIZE : 0);
          out.setDouble(
              next++,
              dtype == DType.FLOAT32
                  ? (double) value / OPAQUE
                  : dtype == DType.UINT8 ? value >> Byte.SIZE : value);
        }
      }
    }
    return out;
  }

  /** A pixel as red, green, blue and alpha of 16 bits each. */
  private static void widen(ColorModel model, int[] row, int at, int[] rgba) {
    int colours = model.getNumColorComponents();
    for (int i = 0; i < rgba.length; i++) {
      int band = i == 3 ? colours : i % colours;
      rgba[i] =
          model instanceof IndexColorModel palette
              ? (Integer.rotateLeft(palette.getRGB(row[at]), Byte.SIZE * (i + 2)) & 0xFF) * 0x101
              : i == 3 && !model.hasAlpha()
                  ? OPAQUE
                  : (int)
                      ((long) row[at + band] * OPAQUE / ((1L << model.getComponentSize(band)) - 1));
    }
  }

  /** Computed without so many of the lowest bits. */
  private static int grey(int[] rgba, int dropped) {
    return ((GREY[0] * (rgba[0] >> dropped)
                + GREY[1] * (rgba[1] >> dropped)
                + GREY[2] * (rgba[2] >> dropped))
            >> 15)
        << dropped;
  }
}
