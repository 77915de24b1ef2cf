"""Using trained translators: back-translation, export, translation and reranking."""
