"""One patient's probability after each result. Its arithmetic is in the core, since results offer `post_test`."""
