package edgebert;

import edgebert.Request.Method;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;

/**
 * An open model file. Any number of threads may use it at once.
 *
 * <p>A failure throws {@link EdgeBertException}, as does a method that the model's task does not
 * have. Interrupting a thread ends its call with a {@code CancellationException}.
 */
public final class Model implements AutoCloseable {
  private final Bridge bridge = new Bridge();
  private final Info info;
  private final List<String> labels;

  private Model(Request request, ByteBuffer file) {
    try {
      Reply reply = bridge.open(request, file);
      info = new Info(reply);
      labels = reply.texts();
    } catch (RuntimeException | Error failure) {
      bridge.close();
      throw failure;
    }
  }

  /** Opens a .ebert file, and does not need it afterwards. */
  public static Model load(String path) {
    return load(path, Options.NONE);
  }

  /** The same, with options. */
  public static Model load(String path, Options options) {
    return new Model(new Request(Method.OPEN_MODEL).texts(listOf(path)).options(options), null);
  }

  /** Opens a .ebert file, and does not need it afterwards. */
  public static Model load(File file) {
    return load(file, Options.NONE);
  }

  /** The same, with options. */
  public static Model load(File file, Options options) {
    return load(file.getPath(), options);
  }

  /**
   * Opens a buffer's remaining bytes. A read-only direct one, such as a mapped file, is used in
   * place, and must not change until the model is closed. Any other is copied.
   */
  public static Model load(ByteBuffer bytes) {
    return load(bytes, Options.NONE);
  }

  /** The same, with options. */
  public static Model load(ByteBuffer bytes, Options options) {
    Objects.requireNonNull(bytes);
    return new Model(new Request(Method.OPEN_MODEL).options(options), bytes);
  }

  public Info getInfo() {
    return info;
  }

  /** Gives a classifier's labels, or a tagger's tags. */
  public List<String> getLabels() {
    return labels;
  }

  /** Gives a text's label, or its value for a regression model. */
  public Prediction classify(String text) {
    return classify(text, Options.NONE);
  }

  /** The same, with options. */
  public Prediction classify(String text, Options options) {
    List<String> pairs = Collections.singletonList(options.get("pair", null));
    return predictions(listOf(text), pairs, options.without("pair")).get(0);
  }

  /** Classifies many texts, which is faster than one at a time. */
  public List<Prediction> classifyBatch(List<String> texts) {
    return classifyBatch(texts, Options.NONE);
  }

  /** The same, with options. */
  public List<Prediction> classifyBatch(List<String> texts, Options options) {
    List<String> pairs = options.get("pairs", Collections.nCopies(texts.size(), null));
    return predictions(withoutNulls(texts), pairs, options.without("pairs"));
  }

  /** Gives the texts with the most relevant first. */
  public List<Match> rerank(String query, List<String> texts) {
    return rerank(query, texts, Options.NONE);
  }

  /** The same, with options. */
  public List<Match> rerank(String query, List<String> texts, Options options) {
    List<String> kept = withoutNulls(texts);
    Request request = new Request(Method.RERANK).texts(kept).seconds(listOf(query));
    Reply reply = bridge.call(request.options(options));
    return Reply.list(kept.size(), at -> new Match(reply, kept));
  }

  /** Gives a text's vector. */
  public Embedding embed(String text) {
    return embed(text, Options.NONE);
  }

  /** The same, with options. */
  public Embedding embed(String text, Options options) {
    return embedBatch(listOf(text), options).get(0);
  }

  /** Embeds many texts, which is faster than one at a time. */
  public List<Embedding> embedBatch(List<String> texts) {
    return embedBatch(texts, Options.NONE);
  }

  /** The same, with options. */
  public List<Embedding> embedBatch(List<String> texts, Options options) {
    return each(Method.EMBED, texts, options, (reply, text) -> new Embedding(reply));
  }

  /** Gives a text's entities, in order. */
  public List<Entity> tag(String text) {
    return tag(text, Options.NONE);
  }

  /** The same, with options. */
  public List<Entity> tag(String text, Options options) {
    return tagBatch(listOf(text), options).get(0);
  }

  /** Tags many texts, which is faster than one at a time. */
  public List<List<Entity>> tagBatch(List<String> texts) {
    return tagBatch(texts, Options.NONE);
  }

  /** The same, with options. */
  public List<List<Entity>> tagBatch(List<String> texts, Options options) {
    return each(Method.TAG, texts, options, Model::entities);
  }

  /** Gives the text with "[TYPE]" for each name and identifier. It misses some. */
  public String redact(String text) {
    return redact(text, Options.NONE);
  }

  /** The same, with options. */
  public String redact(String text, Options options) {
    return redactBatch(listOf(text), options).get(0);
  }

  /** Redacts many texts, which is faster than one at a time. */
  public List<String> redactBatch(List<String> texts) {
    return redactBatch(texts, Options.NONE);
  }

  /** The same, with options. */
  public List<String> redactBatch(List<String> texts, Options options) {
    return each(Method.REDACT, texts, options, (reply, text) -> reply.text());
  }

  /** Gives what redact would hide in each text. */
  public List<List<Entity>> redactions(List<String> texts) {
    return redactions(texts, Options.NONE);
  }

  /** The same, with options. */
  public List<List<Entity>> redactions(List<String> texts, Options options) {
    return each(Method.REDACTIONS, texts, options, Model::entities);
  }

  /** Starts a conversation with numbered placeholders, which can be restored in a reply. */
  public Redactor redactor() {
    return redactor(Options.NONE);
  }

  /** The same, with options. */
  public Redactor redactor(Options options) {
    Map<String, String> saved = options.get("mapping", Collections.emptyMap());
    Request request =
        new Request(Method.OPEN_REDACTOR)
            .texts(withoutNulls(saved.keySet()))
            .seconds(withoutNulls(saved.values()))
            .options(options.without("mapping"));
    return new Redactor(bridge, bridge.openRedactor(request));
  }

  /** Waits for the calls that are running, then frees the model and its redactors. */
  @Override
  public void close() {
    bridge.close();
  }

  private List<Prediction> predictions(List<String> texts, List<String> pairs, Options options) {
    Request request = new Request(Method.CLASSIFY).texts(texts).seconds(pairs).options(options);
    Reply reply = bridge.call(request);
    return Reply.list(texts.size(), at -> new Prediction(reply, this));
  }

  private <T> List<T> each(
      Method method, List<String> texts, Options options, BiFunction<Reply, String, T> read) {
    List<String> kept = withoutNulls(texts);
    Reply reply = bridge.call(new Request(method).texts(kept).options(options));
    return Reply.list(kept.size(), at -> read.apply(reply, kept.get(at)));
  }

  private static List<Entity> entities(Reply reply, String text) {
    return Reply.list(reply.count(), at -> new Entity(reply, text));
  }

  static List<String> listOf(String text) {
    return withoutNulls(Collections.singletonList(text));
  }

  /** A copy, which no other thread can change. */
  static List<String> withoutNulls(Collection<String> texts) {
    List<String> copy = new ArrayList<>(texts);
    if (copy.contains(null)) {
      throw new NullPointerException("A text is null.");
    }
    return copy;
  }
}
