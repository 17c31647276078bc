#pragma once

#include "text/document_file.hpp"

namespace mechgraph {

// Each reads what comes before the first record. The stream must outlive the format.

/// JSON Lines, a JSON array, or objects that are spread over lines.
DocumentFormat json_format(InputStream& input, const DocumentOptions& options);
DocumentFormat table_format(InputStream& input, const DocumentOptions& options);
/// Ids in a .npy file: a document for each row.
DocumentFormat npy_format(InputStream& input, const DocumentOptions& options);
/// One document, unless it has over a mebibyte.
DocumentFormat text_format(InputStream& input);

/// Refuses one that the tokenizer does not have.
TokenId checked_id(Index id, const DocumentOptions& options, std::string_view where);

}  // namespace mechgraph
