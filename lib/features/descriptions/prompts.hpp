#pragma once

#include <optional>

#include "features/descriptions/windows.hpp"
#include "features/graphs/vocabulary.hpp"

// What is said to the language model, and how its answers are read.

// To write a description, the model gets windows of which half are the strongest and half are drawn at random, the
// feature's motif, and five tokens that it promotes.

namespace mechgraph {

/// The tokens on which the feature has a good part of the window's highest activation.
std::vector<bool> strong_tokens(const SampledWindow& window);

/// The window's text on one line, with the marked tokens in ⟦⟧. `marks` may be empty.
std::string excerpt_text(const SampledWindow& window, const std::vector<bool>& marks, const Vocabulary& vocabulary);

/// `motif` and `promoted` may be empty.
std::string writing_prompt(const std::vector<SampledWindow>& examples, const std::string& motif,
                           std::span<const TokenId> promoted, const Vocabulary& vocabulary);
/// The description in a model's answer, cleaned by `as_description`. Empty if the answer has none.
std::string description_in(std::string_view answer);

enum class JudgedTest { detection, fuzzing };

std::string judging_prompt(JudgedTest test, const std::string& description, const std::vector<std::string>& excerpts);
/// The judge's verdict on each of `count` excerpts: yes, no, or none.
std::vector<std::optional<bool>> verdicts_in(std::string_view answer, Index count);

}  // namespace mechgraph
