package org.kerasasr;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Random;
import org.junit.Test;

public class ResamplerTest {
  private static final int[] RATES = {8000, 11025, 22050, 44100, 44101, 48000, 192_000};
  private static final int EDGE = 100;

  @Test
  public void aToneKeepsItsPitchLevelAndTime() {
    float[] wanted = tone(2500, 16000);
    for (int rate : RATES) {
      float[] got = convert(tone(2500, rate), rate, rate);
      assertEquals(16000, got.length);
      assertArrayEquals("at " + rate, middle(wanted), middle(got), 1e-3f);
    }
  }

  @Test
  public void aToneAboveEightKilohertzIsRemovedNotAliased() {
    for (int rate : new int[] {22050, 44100, 48000}) {
      float[] got = convert(tone(10000, rate), rate, rate);
      assertArrayEquals("at " + rate, middle(new float[16000]), middle(got), 1e-3f);
    }
  }

  @Test
  public void howTheSoundIsCutChangesNoSample() {
    for (int rate : RATES) {
      float[] sound = tone(440, rate);
      assertArrayEquals(convert(sound, rate, rate), convert(sound, rate, 50), 0);
    }
  }

  private static float[] tone(int hertz, int rate) {
    float[] samples = new float[rate];
    for (int i = 0; i < rate; i++) {
      samples[i] = (float) Math.sin(2 * Math.PI * hertz * i / rate);
    }
    return samples;
  }

  private static float[] middle(float[] samples) {
    return Arrays.copyOfRange(samples, EDGE, samples.length - EDGE);
  }

  private static float[] convert(float[] sound, int rate, int longestChunk) {
    Resampler resampler = new Resampler(rate);
    FloatBuffer output = FloatBuffer.allocate(20000);
    Random random = new Random(0);
    for (int start = 0; start < sound.length; ) {
      int end = Math.min(sound.length, start + random.nextInt(longestChunk));
      output.put(resampler.push(Arrays.copyOfRange(sound, start, end)));
      start = end;
    }
    output.put(resampler.flush());
    return Arrays.copyOf(output.array(), output.position());
  }
}
