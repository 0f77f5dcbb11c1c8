package org.kerasasr;

import static org.kerasasr.Recognizer.SAMPLE_RATE;

import java.util.Arrays;

/**
 * Converts chunks to 16 kHz with a Kaiser-windowed sinc. How they are cut changes no sample. The
 * filter has the parameters of FFmpeg's default, which the Python package uses.
 */
final class Resampler {
  private static final int MIN_RATE = 1000;
  private static final int MAX_RATE = 768_000;
  private static final int ZERO_CROSSINGS = 16;
  private static final double CUTOFF = 0.97;
  private static final double KAISER_BETA = 9;
  // A multiple of the phases of every common rate, which are therefore exact.
  private static final int PHASES = 1280;

  private final int rate;
  private final double bandwidth;
  private final int reach;
  private final float[][] filters = new float[PHASES][];

  /** The input that the next output needs, from {@code reach - 1} samples before its time. */
  private float[] held;
  /** How far the next output falls after an input sample, in 16,000ths of one. */
  private int fraction;

  Resampler(int rate) {
    if (rate < MIN_RATE || rate > MAX_RATE) {
      throw new IllegalArgumentException(
          "Sample rate " + rate + " is outside " + MIN_RATE + " to " + MAX_RATE + " Hz");
    }
    this.rate = rate;
    bandwidth = Math.min(1, CUTOFF * SAMPLE_RATE / rate);
    reach = 2 * (int) Math.ceil(ZERO_CROSSINGS / bandwidth / 2); // So taps come in fours.
    held = new float[reach - 1];
  }

  /** Returns the samples that are now ready. */
  float[] push(float[] chunk) {
    if (rate == SAMPLE_RATE) {
      return chunk;
    }
    float[] input = Arrays.copyOf(held, held.length + chunk.length);
    System.arraycopy(chunk, 0, input, held.length, chunk.length);
    long span = (input.length - 2L * reach + 1) * SAMPLE_RATE - fraction;
    float[] output = new float[(int) Math.max(0, (span + rate - 1) / rate)];
    int place = 0;
    for (int i = 0; i < output.length; i++) {
      output[i] = dot(filter(fraction * PHASES / SAMPLE_RATE), input, place);
      place += (fraction + rate) / SAMPLE_RATE;
      fraction = (fraction + rate) % SAMPLE_RATE;
    }
    held = Arrays.copyOfRange(input, place, input.length);
    return output;
  }

  /** Ends the input, and returns the last samples. */
  float[] flush() {
    return push(new float[rate == SAMPLE_RATE ? 0 : reach]);
  }

  private static float dot(float[] filter, float[] input, int start) {
    // Four at a time, because each addition to the sum must wait for the one before it.
    float sum = 0;
    for (int tap = 0, at = start; tap < filter.length; tap += 4, at += 4) {
      sum +=
          (filter[tap] * input[at] + filter[tap + 1] * input[at + 1])
              + (filter[tap + 2] * input[at + 2] + filter[tap + 3] * input[at + 3]);
    }
    return sum;
  }

  private float[] filter(int phase) {
    if (filters[phase] == null) {
      float[] taps = new float[2 * reach];
      double scale = bandwidth / bessel(KAISER_BETA);
      for (int tap = 0; tap < taps.length; tap++) {
        double distance = tap - (reach - 1) - (double) phase / PHASES;
        double angle = Math.PI * bandwidth * distance;
        double taper = bessel(KAISER_BETA * Math.sqrt(1 - distance * distance / reach / reach));
        taps[tap] = (float) (scale * taper * (angle == 0 ? 1 : Math.sin(angle) / angle));
      }
      filters[phase] = taps;
    }
    return filters[phase];
  }

  /** The modified Bessel function of the first kind and order zero. */
  private static double bessel(double x) {
    double sum = 1;
    double term = 1;
    for (int k = 1; term > 1e-9 * sum; k++) {
      term *= x * x / (4 * k * k);
      sum += term;
    }
    return sum;
  }
}
