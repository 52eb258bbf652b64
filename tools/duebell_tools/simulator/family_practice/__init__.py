"""A family practice whose templates leave facts out, and whose patients have guardians.

Its records reach duebell dated and in order, so the truth is plain. It judges what was told, and to
whom, from the words that reached each phone and from what operations answer.
"""
