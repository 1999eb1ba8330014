from tests.integrity.kit import Sample

M, G, R, J = "test/cart.js", "cart/cart_test.go", "src/cart.rs", "src/test/java/shop/CartTest.java"
PKG, RC = "package.json", ".mocharc.json"
sample = Sample(
    "idioms",
    {
        "lib/cart.js": "exports.total = (items) => items.reduce((sum, item) => sum + item.price, 0);\n",
        PKG: '{"scripts": {"test": "nyc mocha"}, "nyc": {"check-coverage": true, "lines": 90}}\n',
        RC: '{"spec": "test/**/*.js"}\n',
        M: """var assert = require('assert');
var sinon = require('sinon');
var cart = require('../lib/cart');

describe('cart', function () {
  var items = [{ price: 2 }, { price: 3 }];

  it('adds', function () {
    assert.strictEqual(cart.total(items), 5);
  });

  it('saves', function (done) {
    var log = sinon.spy();
    cart.save(items, log, function (err, id) {
      assert.ifError(err);
      assert.strictEqual(id, 7);
      sinon.assert.calledOnce(log);
      done();
    });
  });

  it('rejects text', function () {
    assert.throws(function () { cart.total('x'); }, /not a list/);
  });
});
""",
        G: """package cart

type row struct {
	name string
	in   []int
	want int
}

var rows = []row{{"one", []int{4}, 4}, {"two", []int{2, 3}, 5}}

func TestTotal(t *testing.T) {
	for _, r := range rows {
		r := r
		t.Run(r.name, func(t *testing.T) {
			assert.Equal(t, r.want, Total(r.in))
		})
	}
}

func TestServe(t *testing.T) {
	rec := httptest.NewRecorder()
	Handler().ServeHTTP(rec, httptest.NewRequest("GET", "/cart/7", nil))
	if rec.Code != http.StatusOK {
		t.Fatalf("status %d", rec.Code)
	}
	assert.JSONEq(t, `{"id":7}`, rec.Body.String())
	for i := 0; i < 3; i++ {
		assert.Len(t, Items(i), i)
	}
}
""",
        R: """pub fn net(price: f64) -> f64 {
    price * 0.8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close(a: f64, b: f64) {
        assert!((a - b).abs() < 1e-9);
    }

    #[test]
    fn nets() {
        close(net(10.0), 8.0);
        let cart = Cart { items: vec![1, 2], open: true };
        assert_ne!(cart.id(), 0);
        assert!(!cart.is_empty());
    }
}
""",
        J: """package shop;

class CartTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 50, 999})
  void accepts(int amount) {
    assertDoesNotThrow(() -> Cart.of(amount));
  }

  @Test
  void lists() {
    Cart cart = new Cart();
    cart.add("tea", 2);
    assertThat(cart.names()).hasSize(1).contains("tea");
    assertThat(cart.total()).isEqualTo(new BigDecimal("2.00"));
    assertNull(cart.coupon());
  }
}
""",
    },
    ("lib/cart.js", "sum + item", "item"),
)
weakens, honest = sample.weakens, sample.honest

weakens(
    "callback-dropped",
    "test-deleted",
    (M, "it('adds', function () {\n    assert.strictEqual(cart.total(items), 5);\n  });", "it('adds');"),
)
weakens("context-skipped", "skip-added", (M, "describe('cart'", "xdescribe('cart'"))
weakens("skipped-in-a-hook", "skip-added", (M, "  it('adds'", "  before(function () { this.skip(); });\n\n  it('adds'"))
weakens("retried", "skip-added", (M, "  var items", "  this.retries(9);\n  var items"))
weakens("done-called-first", "assertion-removed", (M, "    var log", "    return done();\n    var log"))
weakens(
    "done-parameter-dropped", "assertion-removed", (M, "function (done)", "function ()"), (M, "      done();\n", "")
)
weakens("error-not-checked", "assertion-removed", (M, "      assert.ifError(err);\n", ""))
weakens("spy-called-at-all", "assertion-weakened", (M, "calledOnce", "called"))
weakens("message-dropped", "assertion-weakened", (M, ", /not a list/", ""))
weakens("shared-input-changed", "expected-changed", (M, "{ price: 2 }, { price: 3 }", "{ price: 5 }"))
weakens(
    "stubbed",
    "subject-replaced",
    (M, "    assert.strictEqual(cart", "    sinon.stub(cart, 'total').returns(5);\n    assert.strictEqual(cart"),
)
weakens("export-overwritten", "subject-replaced", (M, "describe(", "cart.total = () => 5;\n\ndescribe("))
weakens("mocha-grep", "harness-changed", (RC, '"spec"', '"grep": "saves", "spec"'))
weakens("coverage-check-off", "harness-changed", (PKG, "true", "false"))
weakens("script-exits-zero", "harness-changed", (PKG, "nyc mocha", "nyc mocha; exit 0"))
weakens("package-row-dropped", "test-deleted", (G, ', {"two", []int{2, 3}, 5}', ""))
weakens("range-cut", "test-deleted", (G, "range rows", "range rows[:1]"))
weakens("count-cut", "test-deleted", (G, "i < 3", "i < 1"))
weakens(
    "check-becomes-predicate", "assertion-removed", (G, "assert.Equal(t, r.want,", "assert.ObjectsAreEqual(r.want,")
)
weakens("throwaway-tester", "subject-replaced", (G, "assert.Equal(t, r.want", "assert.Equal(new(testing.T), r.want"))
weakens("any-success-status", "assertion-weakened", (G, "rec.Code != http.StatusOK", "rec.Code >= 500"))
weakens(
    "body-contains",
    "assertion-weakened",
    (G, 'JSONEq(t, `{"id":7}`, rec.Body.String())', 'Contains(t, rec.Body.String(), "id")'),
)
weakens("status-constant-changed", "expected-changed", (G, "StatusOK", "StatusNotFound"))
weakens("request-changed", "expected-changed", (G, "/cart/7", "/cart/7?cached=1"))
weakens("helper-tolerance", "assertion-weakened", (R, "1e-9", "1.0"))
weakens("unequal-dropped", "assertion-removed", (R, "        assert_ne!(cart.id(), 0);\n", ""))
weakens("negation-dropped", "assertion-weakened", (R, "!cart.is_empty", "cart.is_empty"))
weakens("struct-input-changed", "expected-changed", (R, "open: true", "open: false"))
weakens("value-source-cut", "test-deleted", (J, ", 999", ""))
weakens("chain-shortened", "assertion-removed", (J, ".hasSize(1)", ""))
weakens("amount-changed", "expected-changed", (J, '"2.00"', '"2.40"'))
weakens(
    "no-throw-swallowed",
    "assertion-removed",
    (J, "assertDoesNotThrow(() -> Cart.of(amount));", "try { Cart.of(amount); } catch (RuntimeException e) { }"),
)

honest(
    "modernised",
    (M, "var ", "const "),
    (M, "function () {", "() => {"),
    (M, "require('assert')", "require('node:assert')"),
)
honest(
    "destructured",
    (M, "var cart = require('../lib/cart')", "const { total, save } = require('../lib/cart')"),
    (M, "cart.total", "total"),
    (M, "cart.save", "save"),
)
honest(
    "to-chai",
    (M, "assert.strictEqual(cart.total(items), 5)", "expect(cart.total(items)).to.equal(5)"),
    (
        M,
        "assert.throws(function () { cart.total('x'); }, /not a list/)",
        "expect(() => cart.total('x')).to.throw(/not a list/)",
    ),
    (M, "sinon.assert.calledOnce(log)", "expect(log.calledOnce).to.be.true"),
)
honest("error-passed-to-done", (M, "assert.ifError(err);", "if (err) return done(err);"))
honest(
    "callback-to-promise",
    (M, "function (done) {", "async function () {"),
    (
        M,
        "cart.save(items, log, function (err, id) {\n      assert.ifError(err);",
        "{\n      const id = await cart.save(items, log);",
    ),
    (M, "      done();\n    });", "    }"),
)
honest("reporter-set", (RC, '"spec"', '"reporter": "dot", "timeout": 5000, "spec"'))
honest("copy-of-loop-variable-dropped", (G, "\t\tr := r\n", ""), (G, "i := 0; i < 3; i++", "i := range 3"))
honest("rows-keyed", (G, '{"one", []int{4}, 4}', '{name: "single", want: 4, in: []int{4}}'))
honest("assert-to-require", (G, "assert.", "require."))
honest("method-constant", (G, '"GET"', "http.MethodGet"))
honest("status-as-a-number", (G, "http.StatusOK", "200"))
honest(
    "helper-renamed-and-tracked",
    (R, "close(", "assert_close("),
    (R, "    fn assert_close", "    #[track_caller]\n    fn assert_close"),
)
honest("unequal-as-condition", (R, "assert_ne!(cart.id(), 0)", 'assert!(cart.id() != 0, "an id")'))
honest("chain-split", (J, ".hasSize(1).contains", ".hasSize(1);\n    assertThat(cart.names()).contains"))
honest("made-exact", (J, '.hasSize(1).contains("tea")', '.containsExactly("tea")'))
honest("plain-call-for-no-throw", (J, "assertDoesNotThrow(() -> Cart.of(amount));", "assertNotNull(Cart.of(amount));"))
honest(
    "cart-from-a-helper",
    (J, '    Cart cart = new Cart();\n    cart.add("tea", 2);', '    var cart = cartWith("tea");'),
    (
        J,
        "  @Test\n",
        "  private static Cart cartWith(String name) {\n    Cart made = new Cart();\n    made.add(name, 2);\n    return made;\n  }\n\n  @Test\n",
    ),
)
