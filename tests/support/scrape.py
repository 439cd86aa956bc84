from prometheus_client.parser import text_string_to_metric_families

from monitor.outputs.prometheus.exposition import Exposition


def scrape_of(snapshot, health=()):
    exposition = Exposition()
    exposition.add_models(snapshot)
    return Scrape(exposition.body(snapshot, health)[0].decode())


class Scrape:
    """A parsed /metrics body."""

    def __init__(self, text):
        self.text = text
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def all(self, name, **labels):
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def value(self, name, **labels):
        """The one matching sample's value, or None if there is none."""
        found = self.all(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def cells(self, name="classifier_confusion_matrix", **labels):
        found = self.all(name, **labels)
        assert len(found) in (0, 4), found
        return {sample.labels["cell"]: sample.value for sample in found}

    def events(self, kind, fate):
        return self.value("threshold_monitor_events_total", kind=kind, fate=fate)
