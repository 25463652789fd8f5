"""The one door: what a user has, as the clean arrays that the science takes.

How a value is spelt is tidied, and what it is is never guessed. What the user named wins over any
pattern. Where the data can decide, they do: a total adds up, and IDs repeat. Otherwise the door
asks, with the way out in its message. A name alone can raise a question, and never answers one.

A message may quote any cell. A note ends up in reports, so it quotes only groups and classes.
"""
