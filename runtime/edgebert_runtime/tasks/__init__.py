"""The classes that an app calls: text in, results out."""
