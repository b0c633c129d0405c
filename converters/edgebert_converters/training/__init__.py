"""Fine-tuning and distillation. The one part of edgebert that uses torch."""
