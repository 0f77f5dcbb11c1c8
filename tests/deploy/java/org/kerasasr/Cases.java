package org.kerasasr;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;

/** The models, sounds and Python results that {@code android_cases.py} wrote. */
final class Cases {
  static final Path FOLDER = Path.of(System.getProperty("cases"));

  private Cases() {}

  static Path model(String name) {
    return FOLDER.resolve(name + ".tflite");
  }

  static Recognizer open(String name) throws IOException {
    return Recognizer.fromFile(model(name).toFile(), 1);
  }

  static short[] sound(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(FOLDER.resolve(name + ".pcm"));
    short[] samples = new short[bytes.length / 2];
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer().get(samples);
    return samples;
  }

  static JSONObject expected(String name) throws Exception {
    return new JSONObject(Files.readString(FOLDER.resolve(name + ".json")));
  }

  static List<Update> streamed(SpeechStream stream, short[] sound, int chunk) {
    List<Update> updates = new ArrayList<>();
    for (int start = 0; start < sound.length; start += chunk) {
      int end = Math.min(start + chunk, sound.length);
      updates.addAll(stream.push(Arrays.copyOfRange(sound, start, end)));
    }
    updates.addAll(stream.finish());
    return updates;
  }

  static void assertMatches(JSONObject expected, Transcript actual) throws Exception {
    assertEquals(expected.getString("text"), actual.getText());
    assertEquals(expected.getDouble("confidence"), actual.getConfidence(), 1e-3);
    String language = expected.isNull("language") ? null : expected.getString("language");
    assertEquals(language, actual.getLanguage());
    JSONArray words = expected.getJSONArray("words");
    assertEquals(words.length(), actual.getWords().size());
    for (int i = 0; i < words.length(); i++) {
      JSONObject wanted = words.getJSONObject(i);
      Word word = actual.getWords().get(i);
      assertEquals(wanted.getString("text"), word.getText());
      assertEquals(wanted.getDouble("start"), word.getStart(), 1e-3);
      assertEquals(wanted.getDouble("end"), word.getEnd(), 1e-3);
      assertEquals(wanted.getDouble("confidence"), word.getConfidence(), 1e-3);
    }
  }
}
