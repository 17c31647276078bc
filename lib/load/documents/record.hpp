#pragma once

#include "load/documents/layout.hpp"

namespace mechgraph {

/// The text, ids or chat in the fields that the layout names, with its labels. It is moved out of the record.
CorpusDocument document_in(Json& record, const RecordLayout& layout, const DocumentOptions& options,
                           std::string_view where);

}  // namespace mechgraph
