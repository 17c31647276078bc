#include "engine/edge_search/methods.hpp"

#include "base/error.hpp"

namespace mechgraph {

Options MethodSettings::options() {
  const auto implying_discogp = [this](Options options) {
    for (Option& option : options) {
      option.set = [this, set = option.set](const std::string& value) {
        set(value);
        implies_discogp = true;
      };
    }
    return options;
  };
  return join(
      {{choice_option("method", name, {"anneal", "discogp", "acdc", "eap", "eap-ig", "edge-pruning", "given"},
                      "anneal, the default; discogp, the default for sheaves or with its options; acdc, eap, eap-ig "
                      "or edge-pruning; or given, which only polishes"),
        choice_option("loss", loss, {"kl", "task"},
                      "of DiscoGP and of the polish of given circuits: kl, or by default task under zero ablation")},
       anneal.options(),
       implying_discogp(discogp.options()),
       acdc.options(),
       eap.options(),
       edge_pruning.options(),
       {flag_option("polish", polishes, "cut each circuit down, with checks; by default only DiscoGP's")},
       implying_discogp(polish.options())});
}

void MethodSettings::resolve_name(bool is_zero_ablation) {
  if (name.empty()) name = is_zero_ablation || implies_discogp || !loss.empty() ? "discogp" : "anneal";
}

Options MethodSettings::options_in_use() {
  const std::string section = (is_eap() ? "eap" : name) + ".";
  Options used = options();
  std::erase_if(used, [&](const Option& option) {
    if (option.name.starts_with("polish.")) return !is_polished();
    if (option.name == "loss") return !takes_loss();
    return option.name != "method" && option.name != "polish" && !option.name.starts_with(section);
  });
  return used;
}

void MethodSettings::check(bool avoids) const {
  if (avoids && name != "anneal" && name != "discogp" && !is_polished()) {
    bad_input(
        "--avoid and --repel are a penalty in the loss of annealing, DiscoGP and the polish, which {} lacks. Add "
        "--polish. "
        "--exclude works with any method",
        name);
  }
  if (!loss.empty() && !takes_loss())
    bad_input("--loss is not read by {}. Use --{}.loss", name, is_eap() ? "eap" : name);
  if (name == "eap" && eap.loss == Loss::kl) {
    bad_input("eap cannot use the loss kl, whose gradient is 0 at the full model. Use eap-ig, or another --eap.loss");
  }
}

PolishSettings MethodSettings::resolved_polish() const {
  const bool uses_kl = loss == "kl" || name == "anneal" || (name == "acdc" && acdc.loss == Loss::kl) ||
                       (is_eap() && eap.loss == Loss::kl) || (name == "edge-pruning" && edge_pruning.loss == Loss::kl);
  PolishSettings resolved = polish;
  if (resolved.loss == "auto") resolved.loss = uses_kl ? "kl" : "task";
  return resolved;
}

MethodSettings MethodSettings::varied() const {
  MethodSettings other = *this;
  other.acdc.shuffle_heads = true;
  other.eap.resamples = true;
  return other;
}

std::unique_ptr<Method> MethodSettings::make(const Problem& problem) const {
  if (name == "anneal") return make_anneal(problem, anneal);
  if (name == "discogp") return make_discogp(problem, discogp, discogp_loss());
  if (name == "acdc") return make_acdc(problem, acdc);
  if (name == "edge-pruning") return make_edge_pruning(problem, edge_pruning);
  return make_eap(problem, eap, name == "eap-ig");
}

}  // namespace mechgraph
