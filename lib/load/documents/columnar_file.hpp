#pragma once

#include "load/documents/document_file.hpp"

namespace mechgraph {

/// Arrow has a stream, which `datasets` saves, and a file with an index, also called Feather.
enum class ColumnarFormat { parquet, arrow_file, arrow_stream };

/// Reads only the columns that the documents need, a batch of rows at a time.
std::unique_ptr<DocumentFile> open_columnar(const Path& path, ColumnarFormat format, const DocumentOptions& options);

}  // namespace mechgraph
