package edgebert;

/** Facts about an open model. */
public final class Info {
  /** "classification", "tagging" or "embedding". */
  public final String task;

  /** A classifier's "single_label", "multi_label" or "regression". Null for other tasks. */
  public final String problem;

  /** The instruction set in use. */
  public final String kernels;

  /** The file's source, licence, hash and verification report. */
  public final String json;

  /** The most tokens that are read at once. */
  public final int maxLength;

  Info(Reply reply) {
    task = reply.text();
    String named = reply.text();
    problem = named.isEmpty() ? null : named;
    kernels = reply.text();
    json = reply.text();
    maxLength = reply.count();
  }

  @Override
  public String toString() {
    return json;
  }
}
