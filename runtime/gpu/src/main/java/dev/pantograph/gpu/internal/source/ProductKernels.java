package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.op.Convolution;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Matmuls and convolutions, as tiled products. */
public final class ProductKernels {
  private ProductKernels() {}

  /**
   * Takes the left operand, the right one and the result. If there is an epilogue, each element
   * goes on through that, whose buffers take the place of the result.
   */
  public static KernelCode matMul(Task product, @Nullable Launch epilogue, Target target) {
    Source source = operands(product.output().dtype(), target);
    if (epilogue != null) {
      return matMul(source, product, () -> CPrinter.printPoint(source, epilogue, "point", "value"));
    }
    source.output("out", product.output().dtype());
    return matMul(source, product, () -> source.add("out[point] = STORE(value);"));
  }

  private static Source operands(DType dtype, Target target) {
    Source source = new Source(target);
    source.input("left", dtype);
    source.input("right", dtype);
    return source;
  }

  private static KernelCode matMul(Source source, Task task, Runnable store) {
    Layout left = task.inputs().get(0).layout();
    Layout right = task.inputs().get(1).layout();
    int last = left.rank() - 1;
    Axes axes = new Axes(source, "matrix", left.dims());
    List<Integer> leading = axes.where(axis -> axis < last - 1);
    TiledProduct product =
        new TiledProduct(
            source,
            task.output().dtype(),
            axes.size(leading),
            left.dims().get(last - 1).value(),
            right.dims().get(last).value(),
            left.dims().get(last).value());
    axes.unravel("batch", leading);
    return product.print(
        "matmul",
        side(source, "left", axes.address(left, leading), left, last - 1, last),
        side(source, "right", axes.address(right, leading), right, last, last - 1),
        store);
  }

  private static TiledProduct.Side side(
      Source source, String name, String base, Layout layout, int outer, int inner) {
    return new TiledProduct.Side(
        "value = LOAD(%s[%s + outer * %s + inner * %s]);"
            .formatted(
                name,
                base,
                source.integer(name + "_outer", layout.stride(outer).value()),
                source.integer(name + "_inner", layout.stride(inner).value())),
        layout.stride(inner).is(1));
  }

  /**
   * Takes the op's two tensors and the result. It is a product whose operands are never built: each
   * element is found where it lies.
   */
  public static KernelCode convolution(
      Convolution op, DType dtype, Shape image, Shape filter, Shape response, Target target) {
    Source source = operands(dtype, target);
    CType type = source.element(dtype);
    source.output("out", dtype);
    for (int axis = 0; axis < 2; axis++) {
      String name = axis == 0 ? "_y" : "_x";
      Convolution.Window window = axis == 0 ? op.rows() : op.columns();
      source.integer("image" + name, image.dim(1 + axis));
      source.integer("filter" + name, filter.dim(axis));
      source.integer("response" + name, response.dim(1 + axis));
      source.integer("stride" + name, window.stride());
      source.integer("dilation" + name, window.dilation());
      source.integer("padding" + name, window.padding(image.dim(1 + axis), filter.dim(axis)));
    }
    source.integer("ins", filter.dim(2));
    source.integer("outs", filter.dim(3));
    if (op.groups() > 1) {
      source.defineCarry(type);
      return grouped(source, op, image, filter, response);
    }
    long cells = filter.dim(0) * filter.dim(1);
    long responsePixels = response.elementCount() / response.dim(3);
    TiledProduct.Side plainRight =
        new TiledProduct.Side("value = LOAD(right[inner * outs + outer]);", false);
    Runnable store = () -> source.add("out[point] = STORE(value);");
    return switch (op.result()) {
      case RESPONSE ->
          new TiledProduct(source, dtype, 1, responsePixels, filter.dim(3), cells * filter.dim(2))
              .print(
                  "convolve",
                  new TiledProduct.Side(patch("outer", "inner"), true),
                  plainRight,
                  store);
      case FILTER ->
          new TiledProduct(source, dtype, 1, cells * filter.dim(2), filter.dim(3), responsePixels)
              .print(
                  "convolve_filter",
                  new TiledProduct.Side(patch("inner", "outer"), false),
                  plainRight,
                  store);
      case IMAGE ->
          new TiledProduct(
                  source,
                  dtype,
                  1,
                  image.elementCount() / image.dim(3),
                  filter.dim(2),
                  cells * filter.dim(3))
              .print(
                  "convolve_image",
                  new TiledProduct.Side(
                      """
                      const uint cell = inner / outs;
                      const int sy = outer / image_x % image_y + padding_y - cell / filter_x * dilation_y;
                      const int sx = outer % image_x + padding_x - cell % filter_x * dilation_x;
                      if (sy >= 0 && sx >= 0 && sy % stride_y == 0 && sx % stride_x == 0 && sy / stride_y < response_y && sx / stride_x < response_x)
                        value = LOAD(left[((outer / image_x / image_y * response_y + sy / stride_y) * response_x + sx / stride_x) * outs + inner % outs]);\
                      """,
                      true),
                  new TiledProduct.Side(
                      "value = LOAD(right[(inner / outs * ins + outer) * outs + inner % outs]);",
                      true),
                  store);
    };
  }

  /**
   * A group has too few channels to fill a tile, so each work-item sums one element. Neighbours
   * take neighbouring channels.
   */
  private static KernelCode grouped(
      Source source, Convolution op, Shape image, Shape filter, Shape response) {
    long points =
        (op.result() == Convolution.Result.RESPONSE
                ? response
                : op.result() == Convolution.Result.IMAGE ? image : filter)
            .elementCount();
    source.integer("points", points);
    source.integer("batches", image.dim(0));
    source.integer("channels", image.dim(3));
    source.integer("per_group", filter.dim(3) / op.groups());
    source.define(
        "TAP",
        "const uint iy = y * stride_y + cell / filter_x * dilation_y - padding_y, ix = x * stride_x"
            + " + cell % filter_x * dilation_x - padding_x");
    source.define(
        "IMAGE",
        "LOAD(left[((n * image_y + iy) * image_x + ix) * channels + o / per_group * ins + i])");
    source.add("const uint point = get_global_id(0);\nif (point >= points) return;\nT sum = 0;");
    source.add(
        switch (op.result()) {
          case RESPONSE ->
              """
              const uint o = point % outs, x = point / outs % response_x, y = point / outs / response_x % response_y, n = point / outs / response_x / response_y;
              for (uint cell = 0; cell < filter_y * filter_x; cell++) {
                TAP;
                for (uint i = 0; i < ins && iy < image_y && ix < image_x; i++) sum = fma(IMAGE, LOAD(right[(cell * ins + i) * outs + o]), sum);
              }\
              """;
          case FILTER ->
              """
              const uint o = point % outs, i = point / outs % ins, cell = point / outs / ins;
              T rest = 0;
              for (uint pixel = 0; pixel < batches * response_y * response_x; pixel++) {
                const uint x = pixel % response_x, y = pixel / response_x % response_y, n = pixel / response_x / response_y;
                TAP;
                if (iy < image_y && ix < image_x) rest = fma(IMAGE, LOAD(right[pixel * outs + o]), rest);
                CARRY(sum, rest)
              }\
              """;
          case IMAGE ->
              """
              const uint c = point % channels, pixel = point / channels, n = pixel / image_x / image_y;
              for (uint cell = 0; cell < filter_y * filter_x; cell++) {
                const int sy = pixel / image_x % image_y + padding_y - cell / filter_x * dilation_y, sx = pixel % image_x + padding_x - cell % filter_x * dilation_x;
                if (sy >= 0 && sx >= 0 && sy % stride_y == 0 && sx % stride_x == 0 && sy / stride_y < response_y && sx / stride_x < response_x)
                  for (uint o = c / ins * per_group; o < (c / ins + 1) * per_group; o++)
                    sum = fma(LOAD(left[((n * response_y + sy / stride_y) * response_x + sx / stride_x) * outs + o]), LOAD(right[(cell * ins + c % ins) * outs + o]), sum);
              }\
              """;
        });
    source.add("out[point] = STORE(sum);");
    return source.forEach("convolve_groups", points);
  }

  /**
   * The image's element under one tap of the filter, at one pixel of the response. A position
   * before the image wraps to a large one.
   */
  private static String patch(String pixel, String tap) {
    return """
    const uint pixel = %s, tap = %s, cell = tap / ins;
    const uint iy = pixel / response_x %% response_y * stride_y + cell / filter_x * dilation_y - padding_y;
    const uint ix = pixel %% response_x * stride_x + cell %% filter_x * dilation_x - padding_x;
    if (iy < image_y && ix < image_x)
      value = LOAD(left[((pixel / response_x / response_y * image_y + iy) * image_x + ix) * ins + tap %% ins]);\
    """
        .formatted(pixel, tap);
  }
}
