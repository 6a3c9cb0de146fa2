"""Parts that grow into wholes: graded edges, layers of pairs, and wholes learned by EM."""
