// An alias has a name and a dependency, and no code.
