import fairseq  # noqa: F401  (first, so that importing the package registers the plugin)

import fairseq_dual  # noqa: F401
