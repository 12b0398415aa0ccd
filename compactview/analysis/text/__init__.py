"""Reading prose: its words, sentences, language and exact values. Nothing here imports a third-party package."""
