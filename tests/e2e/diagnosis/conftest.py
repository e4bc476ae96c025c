import pytest

from harness.advice import add_mcm_deployment


@pytest.fixture
def alive(new_site, shoot):
    """With a target of its own, so that a command that is run in the wrong cluster fails."""
    site = new_site(target=shoot).install()
    site.lead()
    site.start_mcm(lease_duration=15, period=1)
    site.cls, site.user_data, site.credentials = site.class_with_secrets()
    add_mcm_deployment(site)
    return site
