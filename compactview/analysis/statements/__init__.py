"""What people said in a conversation, and what became of it at each compaction.

`extraction` finds the statements, with the help of `pastes`, `replies` and `ranking`. These import no third-party
package of their own, so that the hook can use them. `fates` judges a summary against statements, `embeddings` holds the
model that compares meanings, and `compactions` applies all of this to an analysed conversation.
"""
