"""The prices that admins set."""

from evalshelf.store.tables.base import Row, ordered, owner, real


class PriceRow(Row, table=True):
    __tablename__ = "model_price"

    tenant_id: int = owner("tenant", primary_key=True)
    # In lower case.
    model: str = ordered(primary_key=True)
    input_usd: float = real()
    output_usd: float = real()
    cached_usd: float | None = real()
    cache_write_usd: float | None = real()
