#pragma once

#include <functional>

#include "features/graphs/vocabulary.hpp"
#include "features/motifs/motif.hpp"

// The wording leaves out an item that changes a rule by less than a quarter. "a little on" is for a shape with a small
// weight.

namespace mechgraph {

/// Such as: two after.
std::string_view preposition_of(ItemPlace place);

/// Such as: money, “␣Bank”, -ing, ≈cash, or a lowercase word. It is printable.
std::string in_words(const Item& item, const Vocabulary& vocabulary);

/// An example to stand after an item, or nothing.
using Gloss = std::function<std::string(const MotifTerm&)>;

/// Such as: a lowercase word after has, have, been. It leaves out the weights, and the items that hardly change a rule.
std::string in_words(const Motif& fitted, const Vocabulary& vocabulary, const Gloss& gloss = {});

}  // namespace mechgraph
