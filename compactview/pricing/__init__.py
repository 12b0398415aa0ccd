"""Works out what a call cost from its usage. Amounts are whole nano-dollars, and None means that one is unknown."""
