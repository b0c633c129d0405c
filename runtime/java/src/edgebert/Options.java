package edgebert;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * Changes a call's defaults, as in {@code new Options().labels("PER").threshold(0.2)}. Each method
 * gives a changed copy, so threads can share one. A call refuses an option that does not apply.
 */
public final class Options {
  /** How much a tagger reads at once. */
  public enum Unit {
    SENTENCE,
    PARAGRAPH,
    WINDOW
  }

  /** A text's side in a search. */
  public enum Role {
    QUERY,
    DOCUMENT
  }

  static final Options NONE = new Options();

  final Map<String, Object> values;

  /** The defaults. */
  public Options() {
    this(Collections.emptyMap());
  }

  private Options(Map<String, Object> values) {
    this.values = values;
  }

  /** For load: the most threads that one call uses. The default is every core. */
  public Options threads(int most) {
    return with("threads", (double) most);
  }

  /** For classify: the second text, for a model that compares two. */
  public Options pair(String text) {
    return with("pair", text);
  }

  /** For classifyBatch: a second text for each, or null for one that has none. */
  public Options pairs(List<String> texts) {
    return with("pairs", new ArrayList<>(texts));
  }

  /** For classify (multi-label), tag and redact: the probability from which a label holds. */
  public Options threshold(double probability) {
    return with("threshold", probability);
  }

  /** For classify: under this familiarity, a text is out of scope. */
  public Options minFamiliarity(double share) {
    return with("minFamiliarity", share);
  }

  /** For classify, rerank and embed: false cuts a text that is too long to read at once. */
  public Options windows(boolean readsAll) {
    return with("windows", readsAll);
  }

  /** For tag and redact: whether to restore the capitals of lower-case and upper-case text. */
  public Options recase(boolean restores) {
    return with("recase", restores);
  }

  /** For tag and redact: how much the model reads at once. */
  public Options unit(Unit unit) {
    return with("unit", unit.name().toLowerCase(Locale.ROOT));
  }

  /** For redact: the types to hide, such as "PER" and "EMAIL". The default is all. */
  public Options labels(String... types) {
    return labels(Arrays.asList(types));
  }

  /** For redact: the types to hide. */
  public Options labels(Collection<String> types) {
    return with("labels", Model.withoutNulls(types));
  }

  /** For redactor: an earlier redactor's mapping, to go on with its conversation. */
  public Options mapping(Map<String, String> saved) {
    return with("mapping", new LinkedHashMap<>(saved));
  }

  /** For embed: which of the model's prompts and lengths to use. */
  public Options role(Role role) {
    return with("role", role.name().toLowerCase(Locale.ROOT));
  }

  /** For embed: the text that goes before each text. */
  public Options prompt(String text) {
    return with("prompt", text);
  }

  /** For embed: the name of one of the model's own prompts. */
  public Options promptName(String name) {
    return with("promptName", name);
  }

  private Options with(String name, Object value) {
    Options copy = without(name);
    copy.values.put(name, Objects.requireNonNull(value, name));
    return copy;
  }

  Options without(String name) {
    Map<String, Object> copy = new LinkedHashMap<>(values);
    copy.remove(name);
    return new Options(copy);
  }

  /** Each name has one type, which the method that sets it gives. */
  @SuppressWarnings("unchecked")
  <T> T get(String name, T otherwise) {
    return (T) values.getOrDefault(name, otherwise);
  }
}
