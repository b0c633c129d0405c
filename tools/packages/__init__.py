"""Build what apps add: the C library, and its packages for JavaScript, Java and Swift."""
