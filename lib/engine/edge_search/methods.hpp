#pragma once

#include "engine/edge_search/acdc.hpp"
#include "engine/edge_search/anneal.hpp"
#include "engine/edge_search/discogp.hpp"
#include "engine/edge_search/eap.hpp"
#include "engine/edge_search/edge_pruning.hpp"
#include "engine/edge_search/polish.hpp"

namespace mechgraph {

struct MethodSettings {
  /// Empty until `resolve_name` settles it.
  std::string name;
  /// The loss of DiscoGP, or of the polish of given circuits: "kl" or "task". Empty until the ablation decides.
  std::string loss;
  AnnealSettings anneal;
  DiscoGpSettings discogp;
  /// Whether an option of DiscoGP or of its polish was given.
  bool implies_discogp = false;
  AcdcSettings acdc;
  EapSettings eap;
  EdgePruningSettings edge_pruning;
  /// Unset means that DiscoGP's circuits and given ones are polished.
  std::optional<bool> polishes;
  PolishSettings polish;

  Options options();
  /// Without a name: annealing, but DiscoGP for sheaves, or if `loss` or another of its options is given.
  void resolve_name(bool is_zero_ablation);
  /// The name, and the options that this method reads.
  Options options_in_use();
  /// Refuses what cannot work. `avoids` says whether there are circuits to keep away from.
  void check(bool avoids) const;
  /// The settings for a further run on the same prompts. Unvaried, ACDC and EAP would find the same circuit again,
  /// whatever the seed.
  MethodSettings varied() const;

  bool is_eap() const { return name == "eap" || name == "eap-ig"; }
  /// No search: the circuits come from files.
  bool is_given() const { return name == "given"; }
  /// Whether it reads `loss`. The other methods each have an option of their own.
  bool takes_loss() const { return name == "discogp" || is_given(); }
  Loss discogp_loss() const { return loss == "kl" ? Loss::kl : Loss::task; }
  bool is_polished() const { return polishes.value_or(takes_loss()); }
  /// The polish's settings, with its loss "auto" resolved.
  PolishSettings resolved_polish() const;

  std::unique_ptr<Method> make(const Problem& problem) const;
};

}  // namespace mechgraph
