"""`tenant_previous_name`, and the life of a tenant after it."""

import pytest

from tests.support.fleet import serve
from tests.support.renaming import add_whole, addresses, names_in_marks, onboard, renamed, rows, substance, versions
from tests.support.saved_plans import apply_plan, make_plan, planned


def lines(plan):
    return [(entry["action"], entry["path"]) for entry in plan["entries"]]


def test_a_saved_plan_renames_a_whole_tenant_and_changes_only_marks_and_hashes(fleet):
    old, new = add_whole(fleet, tenant_name_prefix=True), f"{fleet.prefix}-new"
    first, before, untouched = fleet.serve(old), substance(fleet, old, old), versions(fleet, old, old)
    hosts = {new: renamed(fleet, old, new)}

    plan = make_plan(hosts, fleet.connection())
    assert versions(fleet, old, old) == untouched
    result = apply_plan(plan, hosts, fleet.connection())[new]

    assert not result["failed"], result["msg"]
    assert result["plan"]["entries"] == planned(plan, new)["entries"]
    claims = [
        "netbox_addresses.api",
        "netbox_prefixes.pods",
        "netbox_ranges.lb",
        "pools.nodes",
    ]  # For their NetBox tenant.
    assert lines(result["plan"]) == [("~", path) for path in ("previous_name", *claims)]
    assert (result["namespace"], addresses(result)) == (old, addresses(first))
    assert substance(fleet, old, old, new) == before
    assert names_in_marks(fleet, old, old, new) == {new}
    assert {row["tenant"]["name"] for row in rows(fleet, old).values()} == {new}

    done = versions(fleet, old, new)
    assert not apply_plan(plan, hosts, fleet.connection())[new]["failed"]
    for_good = renamed(fleet, old, new, tenant_previous_name=None, tenant_named_after=old)
    assert addresses(onboard(fleet, new, for_good)) == addresses(first)
    assert versions(fleet, old, new) == done


@pytest.mark.parametrize("section", ["tenant_netbox_addresses", "tenant_ingress"])
def test_either_server_alone_guards_a_renamed_tenant(fleet, section):
    old, new, third = fleet.add_small("old"), f"{fleet.prefix}-new", f"{fleet.prefix}-third"
    fleet.hosts[old] = {section: fleet.hosts[old][section], "tenant_name_prefix": True}
    first = fleet.serve(old)
    assert onboard(fleet, new, renamed(fleet, old, new))["status"] == "ready"
    assert names_in_marks(fleet, old, old, new) == {new}
    done = versions(fleet, old, old, new, third)

    dropped = onboard(fleet, new, fleet.hosts[old])
    assert dropped["reason"] == "NameChanged" and f"Set tenant_named_after: {old}." in dropped["msg"]
    assert onboard(fleet, new, fleet.hosts[old], tenant_namespace=old)["reason"] == "NameChanged"
    assert fleet.serve(old)["reason"] == "NameInUse"
    assert fleet.remove(old, listed=False)["status"] == "absent"
    assert onboard(fleet, third, fleet.hosts[old], tenant_previous_name=new)["reason"] == "NameChanged"
    assert versions(fleet, old, old, new, third) == done

    again = onboard(fleet, third, fleet.hosts[old], tenant_previous_name=new, tenant_named_after=old)
    assert (again["status"], addresses(again)) == ("ready", addresses(first)), again["msg"]
    assert names_in_marks(fleet, old, old, new, third) == {third}


def test_the_old_name_can_be_used_again_and_each_tenant_leaves_alone(fleet):
    old, new, other = fleet.add_small("old"), f"{fleet.prefix}-new", f"{fleet.prefix}-other"
    first = fleet.serve(old)
    onboard(fleet, new, renamed(fleet, old, new))
    done = versions(fleet, old, new)

    fleet.hosts[other] = fleet.hosts[old] | {"tenant_named_after": other}
    successor = onboard(fleet, old, fleet.hosts[other])
    assert (successor["status"], successor["namespace"]) == ("ready", other)
    assert addresses(successor) != addresses(first)
    forgotten = onboard(fleet, new, renamed(fleet, old, new))
    assert not forgotten["changed"] and "is finished" in forgotten["warnings"][0]
    assert names_in_marks(fleet, other, old) == {old}
    assert fleet.remove(old, listed=False)["status"] == "absent"
    assert versions(fleet, old, new) == done and not fleet.records(other)

    assert fleet.remove(new, listed=False)["status"] == "absent"
    assert not fleet.records(old) and fleet.objects(new).keys() <= {f"/api/v1/namespaces/{old}"}


def test_what_cannot_be_done_safely_is_refused_before_any_write(fleet):
    old, new, twin = fleet.add("old", tenant_memcached={}), f"{fleet.prefix}-new", fleet.add_small("twin")
    serve(fleet.hosts, fleet.connection())
    before, variables = (versions(fleet, old, old, new), versions(fleet, twin, twin)), renamed(fleet, old, new)

    def refusal(changes=None, name=new, **options):
        result = onboard(fleet, name, variables | (changes or {}), **options)
        assert result["status"] in ("failed", "waiting") and not result["changed"]
        return f"{result['reason']}: {result['msg']}"

    def edited(section, **options):
        return {section: variables[section] | options}

    assert "Nothing here is marked" in refusal({"tenant_previous_name": f"{old}x"})
    assert "does not merge" in refusal(name=twin)
    assert "Run once without tags" in refusal(skip=["netbox"])
    assert "Unauthorized: " in refusal(via={"netbox_token": "0" * 40})
    assert "ClaimChanged: " in refusal({"tenant_namespace": new})
    assert "~ ingress hostname" in refusal(edited("tenant_ingress", hostname=f"{new}.example.test:443"))
    assert "be renewed" in refusal(edited("tenant_argocd", kubeconfig_secret={"name": f"{new}-kubeconfig"}))
    replaced = {"api": {"parent_prefix": fleet.parents["range"], "on_change": "replace"}}
    assert "~ netbox_addresses.api" in refusal({"tenant_netbox_addresses": replaced})
    assert "RenameUnfinished: " in refusal(tenant_state="absent")
    both = serve({new: variables, old: fleet.hosts[old] | {"tenant_state": "absent"}}, fleet.connection())
    assert "still lists" in both[new]["msg"] and "is not offboarded" in both[old]["msg"]
    assert (versions(fleet, old, old, new), versions(fleet, twin, twin)) == before


def test_a_held_value_and_an_unlisted_item_go_with_the_tenant(fleet):
    claim = {"parent_prefix": fleet.parents["address"]}
    old, new = fleet.add_small("old", tenant_release_after="1d"), f"{fleet.prefix}-new"
    fleet.hosts[old] |= {"tenant_netbox_defaults": {"tenant": old, "create_tenant": True}}
    fleet.hosts[old]["tenant_netbox_addresses"] = {"held": claim, "left": claim}
    first = fleet.serve(old)
    fleet.hosts[old] |= {"tenant_netbox_addresses": {"held": claim | {"state": "absent"}}, "tenant_ingress": {}}
    fleet.serve(old)

    preview, result = (onboard(fleet, new, renamed(fleet, old, new), check=check) for check in (True, False))
    assert len(result["unlisted"]) == 2 and preview["unlisted"] == result["unlisted"]
    assert names_in_marks(fleet, old, old, new) == {new}
    back = onboard(fleet, new, renamed(fleet, old, new, tenant_netbox_addresses={"held": claim}))
    assert back["netbox_addresses"]["held"]["ip"] == first["netbox_addresses"]["held"]["ip"]
    assert len(rows(fleet, old)) == 2
