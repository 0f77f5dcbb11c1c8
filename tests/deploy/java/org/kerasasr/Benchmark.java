package org.kerasasr;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.tensorflow.lite.Interpreter;

/** Arguments: a model, the number of calls, the minutes to stream. It runs on one thread. */
public final class Benchmark {
  private static final int REPEATS = 20;
  private static final int CHUNK = 800;
  private static final int READINGS = 5;

  private Benchmark() {}

  public static void main(String[] arguments) throws IOException {
    short[] utterance = Cases.sound("five_seconds");
    try (Recognizer recognizer = Cases.open(arguments[0])) {
      System.out.printf("%s, an utterance of %.1f s%n", arguments[0], utterance.length / 16000.0);
      calls(recognizer, utterance, Integer.parseInt(arguments[1]));
      streaming(recognizer, utterance, Double.parseDouble(arguments[2]));
      // Timings come last, when the JVM has compiled the library.
      overhead(recognizer, utterance, 16000);
      overhead(recognizer, Cases.sound("five_seconds_48000"), 48000);
      latency(recognizer, utterance);
    }
  }

  private static void overhead(Recognizer recognizer, short[] sound, int rate) {
    double[] inside = new double[REPEATS];
    double[] outside = new double[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
      Interpreter.NANOS.set(0);
      long start = System.nanoTime();
      recognizer.transcribe(sound, rate);
      outside[i] = (System.nanoTime() - start - Interpreter.NANOS.get()) / 1e6;
      inside[i] = Interpreter.NANOS.get() / 1e6;
    }
    System.out.printf(
        "  at %d Hz: interpreter %.1f ms, Java %.2f ms (+%.1f%%)%n",
        rate, median(inside), median(outside), 100 * median(outside) / median(inside));
  }

  /** The push that detects the pause also returns the text, so its whole duration is counted. */
  private static void latency(Recognizer recognizer, short[] utterance) {
    double[] millis = new double[READINGS];
    for (int i = 0; i < millis.length; i++) {
      SpeechStream stream = recognizer.stream(16000);
      for (int place = 0; millis[i] == 0; place += CHUNK) {
        if (place > 2 * utterance.length) {
          throw new IllegalStateException("The utterance never ended");
        }
        short[] chunk = chunk(utterance, place);
        long start = System.nanoTime();
        if (stream.push(chunk).stream().anyMatch(Update::isFinal)) {
          millis[i] = (System.nanoTime() - start) / 1e6;
        }
      }
    }
    System.out.printf("  final text: %.0f ms after the pause is complete%n", median(millis));
  }

  private static void calls(Recognizer recognizer, short[] utterance, int count)
      throws IOException {
    Random random = new Random(0);
    System.out.printf("  resident MB over %d calls of varied length:", count);
    for (int reading = 0; reading < READINGS; reading++) {
      for (int call = 0; call < count / READINGS; call++) {
        recognizer.transcribe(Arrays.copyOf(utterance, 1 + random.nextInt(utterance.length)));
      }
      printResident();
    }
    System.out.println();
  }

  private static void streaming(Recognizer recognizer, short[] utterance, double minutes)
      throws IOException {
    SpeechStream stream = recognizer.stream(16000);
    int period = (utterance.length / CHUNK + 30) * CHUNK;
    int place = 0;
    System.out.printf("  resident MB over %s minutes of streaming:", minutes);
    for (int reading = 0; reading < READINGS; reading++) {
      for (int i = 0; i < minutes * 60 * 16000 / CHUNK / READINGS; i++) {
        stream.push(chunk(utterance, place));
        place = (place + CHUNK) % period;
      }
      printResident();
    }
    System.out.println();
  }

  /** Past the end of the sound there is silence. */
  private static short[] chunk(short[] sound, int start) {
    int from = Math.min(start, sound.length);
    return Arrays.copyOfRange(sound, from, from + CHUNK);
  }

  private static void printResident() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmRSS:")) {
        System.out.printf(" %.1f", Long.parseLong(line.replaceAll("\\D", "")) / 1024.0);
      }
    }
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
