"""Answering from the user's documents: verbatim excerpts, in view for one turn, and citations of them."""
