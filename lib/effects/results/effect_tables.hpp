#pragma once

#include "dictionary_set/names/named_terms.hpp"
#include "job/document/document.hpp"

// The parts that the documents of `circuit features` and `circuit explain` share.

namespace mechgraph {

/// By dictionary, the address of its run's report.
using RunPages = std::map<std::string, std::string>;

/// How a document lists features and families.
struct TermListing {
  Index rows = std::numeric_limits<Index>::max();
  /// A feature's or a family's number links to its page in these reports.
  RunPages pages;
};

/// A table of the features, and one of the families if there are any.
Document largest_terms_document(const LargestTerms& largest, const TermListing& listing);
LinkedTable feature_table(const std::vector<NamedFeature>& features, const TermListing& listing);

Facts setting_facts(const TermSetting& setting);

/// Says why these dictionaries' features have no names, or is empty. `where` is such as "on these prompts".
std::string unnamed_note(const std::set<std::string>& unfit, std::string_view where);

/// Such as +0.123. Empty for NaN, and for null.
std::string signed_figure(double number);

}  // namespace mechgraph
