package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ShortBuffer;
import java.util.List;
import javax.sound.sampled.AudioFormat;
import javax.sound.sampled.AudioInputStream;
import javax.sound.sampled.AudioSystem;
import javax.sound.sampled.UnsupportedAudioFileException;

/** Decodes WAV files. */
final class WavFiles {
  private WavFiles() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "DecodeWav",
        1,
        "audio sample_rate",
        node -> {
          long samples = node.integer("desired_samples", -1);
          long channels = node.integer("desired_channels", -1);
          return HostNode.several(
              node,
              List.of(TensorType.of(DType.FLOAT32, samples, channels), TensorType.of(DType.INT32)),
              in -> decode(Texts.only(in.get(0)), samples, channels));
        });
  }

  /** Missing samples are silent, and missing channels repeat the last. */
  private static List<HostArray> decode(String file, long wantedSamples, long wantedChannels) {
    require(file.startsWith("RIFF") && file.startsWith("WAVE", 8), "this is not a WAV file.");
    try (AudioInputStream in =
        AudioSystem.getAudioInputStream(new ByteArrayInputStream(Texts.bytes(file)))) {
      AudioFormat format = in.getFormat();
      require(
          format.getEncoding().equals(AudioFormat.Encoding.PCM_SIGNED)
              && format.getSampleSizeInBits() == Short.SIZE
              && format.getChannels() > 0,
          "DecodeWav takes 16-bit PCM, but the file is %s.",
          format);
      int channels = format.getChannels();
      // The stream gives only whole frames, so it is asked for nothing else.
      byte[] frames =
          new byte
              [(int)
                      Math.min(
                          Math.max(in.getFrameLength(), 0), file.length() / format.getFrameSize())
                  * format.getFrameSize()];
      int samples = in.readNBytes(frames, 0, frames.length) / (channels * Short.BYTES);
      require(
          samples == in.getFrameLength(),
          "the WAV file ends after %d of its %d samples.",
          samples,
          in.getFrameLength());
      ShortBuffer stored = ByteBuffer.wrap(frames).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
      HostArray audio =
          HostArray.zeros(
              TensorType.of(
                  DType.FLOAT32,
                  wantedSamples < 0 ? samples : wantedSamples,
                  wantedChannels < 0 ? channels : wantedChannels));
      int width = (int) audio.shape().dim(1);
      for (int i = 0; i < audio.size() && i / width < samples; i++) {
        audio.setDouble(
            i, stored.get(i / width * channels + Math.min(i % width, channels - 1)) * 0x1p-15);
      }
      return List.of(audio, HostArray.scalar(DType.INT32, format.getSampleRate()));
    } catch (IOException | UnsupportedAudioFileException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "the WAV file is damaged: " + e.getMessage() + ".", e);
    }
  }
}
