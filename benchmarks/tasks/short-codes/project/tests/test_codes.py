from codes import code_for


def test_a_code_fits_the_label():
    code = code_for("https://example.com/a")
    assert len(code) == 3 and code.isalpha() and code.islower()
