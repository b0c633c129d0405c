package edgebert;

/** A text's vector. */
public final class Embedding {
  /** The caller's own, to keep or change. */
  public final float[] vector;

  /** Whether a part of the text was not read. */
  public final boolean truncated;

  Embedding(Reply reply) {
    vector = reply.floats();
    truncated = reply.flag();
  }

  @Override
  public String toString() {
    return "Embedding(" + vector.length + " dimensions)";
  }
}
