package edgebert.tests;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import edgebert.EdgeBertException;
import edgebert.Model;
import edgebert.Options;
import edgebert.Redactor;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/** Checks the cases of tests/packages/reference.py. It needs no JUnit, so Android can run it. */
public final class Cases {
  private static final Gson GSON = new GsonBuilder().serializeNulls().create();

  private Cases() {}

  /** Takes the cases' folder, and prints how many it checked. */
  public static void main(String[] arguments) throws IOException {
    int count = 0;
    try (Reader in = new FileReader(new File(arguments[0], "cases.json"))) {
      for (JsonElement one : JsonParser.parseReader(in).getAsJsonArray()) {
        check(arguments[0], one.getAsJsonObject());
        count++;
      }
    }
    System.out.println(count);
  }

  private static void check(String folder, JsonObject one) {
    String call = one.get("call").getAsString();
    Object found;
    try (Model model = Model.load(new File(folder, one.get("model").getAsString()))) {
      found = answer(model, call, strings(one.get("texts")), options(one.get("options")));
    } catch (EdgeBertException error) {
      found = one.has("error") ? error.code : error.getMessage();
    }
    JsonElement expected = one.get(one.has("error") ? "error" : "expected");
    String path = one.get("model") + ", " + call + " with " + one.get("options") + ": the answer";
    compare(GSON.toJsonTree(found), expected, one.get("tolerance").getAsDouble(), path);
  }

  private static List<String> strings(JsonElement list) {
    return Arrays.asList(GSON.fromJson(list, String[].class));
  }

  private static Options options(JsonElement given) {
    Options options = new Options();
    for (Map.Entry<String, JsonElement> option : given.getAsJsonObject().entrySet()) {
      options = with(options, option.getKey(), option.getValue());
    }
    return options;
  }

  private static Options with(Options options, String name, JsonElement value) {
    switch (name) {
      case "pair":
        return options.pair(value.getAsString());
      case "pairs":
        return options.pairs(strings(value));
      case "threshold":
        return options.threshold(value.getAsDouble());
      case "minFamiliarity":
        return options.minFamiliarity(value.getAsDouble());
      case "windows":
        return options.windows(value.getAsBoolean());
      case "recase":
        return options.recase(value.getAsBoolean());
      case "unit":
        return options.unit(Options.Unit.valueOf(value.getAsString().toUpperCase(Locale.ROOT)));
      case "role":
        return options.role(Options.Role.valueOf(value.getAsString().toUpperCase(Locale.ROOT)));
      case "labels":
        return options.labels(strings(value));
      case "prompt":
        return options.prompt(value.getAsString());
      case "promptName":
        return options.promptName(value.getAsString());
      default:
        Map<String, String> mapping = new LinkedHashMap<>();
        for (Map.Entry<String, JsonElement> entry : value.getAsJsonObject().entrySet()) {
          mapping.put(entry.getKey(), entry.getValue().getAsString());
        }
        return options.mapping(mapping);
    }
  }

  private static <T> List<T> each(List<String> texts, Function<String, T> call) {
    List<T> found = new ArrayList<>();
    texts.forEach(text -> found.add(call.apply(text)));
    return found;
  }

  private static Object answer(Model model, String call, List<String> texts, Options options) {
    switch (call) {
      case "classify":
        return each(texts, text -> model.classify(text, options));
      case "classifyBatch":
        return model.classifyBatch(texts, options);
      case "rerank":
        return model.rerank(texts.get(0), texts.subList(1, texts.size()), options);
      case "embed":
        return each(texts, text -> model.embed(text, options));
      case "embedBatch":
        return model.embedBatch(texts, options);
      case "tag":
        return each(texts, text -> model.tag(text, options));
      case "tagBatch":
        return model.tagBatch(texts, options);
      case "redact":
        return each(texts, text -> model.redact(text, options));
      case "redactBatch":
        return model.redactBatch(texts, options);
      case "redactions":
        return model.redactions(texts, options);
      case "redactor":
        return converse(model.redactor(options), texts);
      default:
        JsonObject info = GSON.toJsonTree(model.getInfo()).getAsJsonObject();
        JsonElement facts = JsonParser.parseString(model.getInfo().json);
        info.add("hash", facts.getAsJsonObject().get("hash"));
        info.add("labels", GSON.toJsonTree(model.getLabels()));
        return info;
    }
  }

  private static Object converse(Redactor redactor, List<String> texts) {
    List<String> redacted = each(texts, redactor::redact);
    Map<String, Object> found = new LinkedHashMap<>();
    found.put("redacted", redacted);
    found.put("restored", each(redacted, redactor::restore));
    found.put("mapping", redactor.getMapping());
    return found;
  }

  private static void compare(
      JsonElement found, JsonElement expected, double tolerance, String path) {
    boolean fits = expected.equals(found);
    if (expected.isJsonPrimitive() && expected.getAsJsonPrimitive().isNumber()) {
      fits = Math.abs(found.getAsDouble() - expected.getAsDouble()) <= tolerance;
    } else if (expected.isJsonArray() && found.isJsonArray()) {
      int size = expected.getAsJsonArray().size();
      fits = found.getAsJsonArray().size() == size;
      for (int at = 0; fits && at < size; at++) {
        JsonElement wanted = expected.getAsJsonArray().get(at);
        compare(found.getAsJsonArray().get(at), wanted, tolerance, path + "." + at);
      }
    } else if (expected.isJsonObject() && found.isJsonObject()) {
      for (Map.Entry<String, JsonElement> wanted : expected.getAsJsonObject().entrySet()) {
        String key = wanted.getKey();
        compare(found.getAsJsonObject().get(key), wanted.getValue(), tolerance, path + "." + key);
      }
      fits = true;
    }
    if (!fits) {
      throw new AssertionError(path + " is " + found + ", not " + expected);
    }
  }
}
