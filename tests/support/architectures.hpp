#pragma once

#include "engine/self_check/random_model.hpp"

namespace mechgraph {

/// Every family, with Gemma 3's norms and both kinds of routing.
inline std::vector<Architecture> all_architectures() {
  using Family = Architecture::Family;
  std::vector<Architecture> all;
  for (const Family family :
       {Family::gpt2, Family::gpt_neox, Family::llama, Family::gemma2, Family::gemma2, Family::llama, Family::llama})
    all.push_back(small_architecture(family, 80));
  all[1].rotary_frequencies.resize(3);
  all[3].window = all[4].window = 4;
  all[4].qk_norm = true;
  all[4].attention_cap.reset();
  all[4].sliding_frequencies.assign(10, 0.3F);
  for (const Index i : {5, 6}) {
    all[i].experts = 5;
    all[i].experts_per_token = 2;
  }
  all[6].normalizes_routing = true;
  return all;
}

}  // namespace mechgraph
