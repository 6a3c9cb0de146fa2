"""How the search counts quickly: on threads or a cluster, piece by piece. None of it decides what is found."""
