"""Dollars for tokens."""

from worthasking.models.messages import Usage


def list_price_dollars(usage: Usage, name: str, base_url: str) -> float | None:
    """Return what the provider at `base_url` charges for `usage` of a model, or `None` if it lists no such price."""
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        return float(genai_prices.calc_price(counts, name, provider_api_url=base_url).total_price)
    except (LookupError, ValueError):  # ValueError: counts that contradict each other
        return None
