"""The part of training that computes with torch. Nothing else imports it."""
