package edgebert;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a classifier says of one text. */
public final class Prediction {
  /** The likeliest label. */
  public final String label;

  /** Its probability, or a regression model's first output. */
  public final double score;

  /** Every label's score, in the model's order. */
  public final Map<String, Double> scores;

  /** Every label's logit, in the model's order. */
  public final double[] logits;

  /** All labels that reach the threshold, likeliest first. */
  public final List<String> labels;

  /** A regression model's first output. Null for other models. */
  public final Double value;

  /** From 0 to 1, or null if the file cannot tell. */
  public final Double familiarity;

  /** Whether the text is unlike all that the model learned from, or null if it cannot tell. */
  public final Boolean outOfScope;

  /** Whether a part of the text was not read. */
  public final boolean truncated;

  /** Where the passage starts that is most like the examples. Null if the text was judged whole. */
  public final Integer start;

  /** Where that passage ends. */
  public final Integer end;

  Prediction(Reply reply, Model model) {
    label = reply.text();
    score = reply.real();
    Map<String, Double> byLabel = new LinkedHashMap<>();
    logits = new double[model.getLabels().size()];
    for (int at = 0; at < logits.length; at++) {
      byLabel.put(model.getLabels().get(at), reply.real());
      logits[at] = reply.real();
    }
    scores = Collections.unmodifiableMap(byLabel);
    labels = reply.texts();
    value = "regression".equals(model.getInfo().problem) ? score : null;
    double share = reply.real();
    boolean isOutside = reply.flag();
    familiarity = share < 0 ? null : share;
    outOfScope = share < 0 ? null : isOutside;
    truncated = reply.flag();
    int first = reply.count();
    int past = reply.count();
    start = past == 0 ? null : first;
    end = past == 0 ? null : past;
  }

  @Override
  public String toString() {
    return "Prediction(label=" + label + ", score=" + score + ")";
  }
}
