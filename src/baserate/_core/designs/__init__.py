"""How the rows were gathered, which decides every interval and test. Each design is one file."""
