"""Rules: traffic goes in, findings come out."""
