"""A newly trained model, in words."""

from gammasift.models.card import Card
from gammasift.report.text import printable, table


def card_text(card: Card, folder: str, cache: str) -> str:
    job = "count" if "cuts" in card.results else "search"
    lines = [f"Saved {card.method} in {printable(folder)}; give {job} that folder as --model."]
    if tuning := card.training.get("tuning"):
        lines.append(
            f"Trial {tuning['best_trial']} was the best of {tuning['trials']}, with a validation "
            f"TIDR of {tuning['validation_tidr']:.3f}:"
        )
        lines.append("  " + " ".join(f"--set {k}={v:.4g}" for k, v in card.settings.items()))
    is_hybrid = card.method == "hybrid"
    names = ("judge", "ranker") if is_hybrid else ("network",)
    networks = {name: card.training[name] if is_hybrid else card.training for name in names}
    lines += [
        f"The {name} stopped after epoch {one['epochs']}, at its {one['stopped_at']}, "
        f"and took {one['cpu_s']} CPU s."
        for name, one in networks.items()
    ]
    if tests := card.results.get("test"):
        lines.append(f"On the test runs' {tests[0]['encounters']} encounters:")
        rows = [
            [
                f"{one['limit_per_hour']:.3g}/h",
                *(f"{one[name]:.3f}" for name in ("tdr", "tcr")),
                "{:.3f} ({:.2f}-{:.2f})".format(one["tidr"], *one["tidr_interval"]),
                f"{one['false_alarms_per_hour']:.2f}/h",
            ]
            for one in tests
        ]
        lines += table([["Limit", "TDR", "TCR", "TIDR", "False alarms"], *rows])
    lines.append(f"{printable(cache)} speeds up further training, and can be deleted.")
    return "\n".join(lines)
