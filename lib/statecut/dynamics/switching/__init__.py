"""The parts of the hybrid system: its automaton, its two kinds of emission, and EM."""
