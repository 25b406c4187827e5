"""What every command shares: its options, help, streams, files and exit status."""
