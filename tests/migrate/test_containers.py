"""Local and shared containers."""

from tests.migrate.exports import Design
from tests.migrate.running import Job

COLUMNS = "x int; s varchar(20)"


def adder():
    made = Design("Add", "container", {"By": ("integer", "100"), "Tag": "none"})
    made.stage("T", "CTransformerStage", variables="sum int = in.x + By").stage("F", "PxFilter", where=["x <> #By#"])
    made.link("in", None, "T", COLUMNS).link("t", "T", "F", 'x int = sum; s varchar(20) = in.s : Tag : "By"')
    return made.link("out", "F", None, "x int = t.x; s varchar(20) = t.s")


def calling(design, name, container, **values):
    return design.stage(name, "CContainerStage", ContainerName=container, ParameterValues=values)


def test_a_shared_container_used_twice_and_nested(levada):
    outer = calling(Design("Outer", "container", {"Mark": "m"}), "Inner", "Add", Tag="<#Mark#>")
    outer.link("a", None, "Inner", COLUMNS).link("b", "Inner", None, COLUMNS)
    job = Job(parameters={"Step": ("integer", "1"), "Who": "w"})
    job.beside += [adder(), outer]
    calling(calling(job, "One", "Add", By="Step", Tag='a"b'), "Two", "Outer", Mark="Who")
    job.given("i", "One", COLUMNS, [[0, "p"], [5, "q"]]).link("m", "One", "Two", COLUMNS).taken("o", "Two", COLUMNS)
    assert job.run(levada, Step=2, Who="z") == {"o": [(107, 'qa"bBy<z>By')]}
    assert {"One.T", "Two.Inner.T"} <= {each.name for each in job.converted().job.stages}


def test_a_local_container_pairs_its_links_by_name(levada):
    job = Job(parameters={"Least": ("integer", "2")})
    inside = job.local_container("Box").stage("T", "CTransformerStage").link("i", None, "T", "x int")
    inside.link("high", "T", None, "x int = i.x", output={"Constraint": "i.x >= Least"})
    inside.link("low", "T", None, "x int = i.x * 10", output={"Reject": 1})
    job.given("i", "Box", "x int", [[1], [2]]).taken("low", "Box", "x int").taken("high", "Box", "x int")
    assert job.run(levada) == {"low": [(10,)], "high": [(2,)]}


def gaps_of(*containers):
    job = calling(Job(), "Call", "C0").given("i", "Call", "x int", []).taken("o", "Call", "x int")
    job.beside += containers
    return job.gaps()


def chain(name, *called):
    made, ends = Design(name, "container"), [None, *(f"S{at}" for at in range(len(called))), None]
    for at, each in enumerate(called):
        calling(made, f"S{at}", each)
    for at in range(len(called) + 1):
        made.link(f"l{at}", ends[at], ends[at + 1], "x int")
    return made


def test_a_container_that_cannot_be_opened_is_a_gap():
    assert gaps_of() == ['Call: the shared container "C0" is not in the exports']
    assert gaps_of(chain("C0", "C0")) == ['Call.S0: the shared container "C0" contains itself']
    assert gaps_of(Design("C0", "container")) == ["Call: the links of Call do not match those inside it"]


def test_containers_that_multiply_are_cut_short(monkeypatch):
    monkeypatch.setattr("levada.migrate.translation.containers.MOST_STAGES", 200)
    doubling = [chain(f"C{at}", f"C{at + 1}", f"C{at + 1}") for at in range(25)]
    assert any("hold over 200 stages" in each for each in gaps_of(*doubling, chain("C25")))
