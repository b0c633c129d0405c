package edgebert;

/** Its message names the cause and the way out, and never quotes a text. */
public final class EdgeBertException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. */
  public enum Code {
    /** The file is missing, damaged, too old, too new, or made for another task. */
    FILE_ERROR,
    /** A text or an option cannot be used. */
    INPUT_ERROR,
    /** This device cannot run the library, fails the model's self-test, or gave NaN. */
    DEVICE_ERROR,
    /** Memory ran out. */
    NO_MEMORY
  }

  /** What went wrong. */
  public final Code code;

  EdgeBertException(Code code, String message) {
    super(message);
    this.code = code;
  }
}
