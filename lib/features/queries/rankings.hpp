#pragma once

#include <span>

#include "features/results/catalog.hpp"
#include "features/results/duplicates.hpp"

namespace mechgraph {

// Answers that rank features by what is stored or known of them, each with its text for a terminal. None needs MPI.

Json search_duplicates(Catalog& catalog, Closeness closeness, Index count);
std::string format_duplicates(const Json& answer);

/// By its text, in which ␣ may stand for a space, or as #ID. If there is no such token, the one with a space before it.
TokenId find_token(const Vocabulary& vocabulary, const std::string& wanted);

/// `effects` has what each feature adds to the token's logit. Features that never fire on the run's corpus are left
/// out.
Json search_promoters(Catalog& catalog, TokenId token, std::span<const float> effects, Index count);
std::string format_promoters(const Json& answer);

/// Each token's features, the strongest first. The first `described` of them also say what they fire on.
Json describe_probe(Catalog& catalog, std::span<const TokenId> tokens, const SparseCodes& codes, Index described);
std::string format_probe(const Json& answer);

}  // namespace mechgraph
