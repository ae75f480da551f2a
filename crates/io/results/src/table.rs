//! Writing batches of rows as Parquet or CSV.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::FORMAT_VERSION;

/// Rows are held, sorted and written this many at a time.
pub(crate) const BATCH_ROWS: usize = 16_384;

/// The format of a run's tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Typed and compressed.
    #[default]
    Parquet,
    /// For spreadsheets.
    Csv,
}

impl Format {
    pub(crate) fn file_name(self, table: &str) -> String {
        format!("{table}.{}", if self == Self::Csv { "csv" } else { "parquet" })
    }

    /// A user's text for a cell. A spreadsheet would run what starts like a formula; an apostrophe keeps it text.
    pub(crate) fn text(self, text: &str) -> Cow<'_, str> {
        let is_formula = self == Self::Csv && text.trim_start().starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{text}").into() } else { text.into() }
    }
}

/// A batch, built column by column from a slice of rows.
pub(crate) struct Columns<'r, R> {
    rows: &'r [R],
    columns: Vec<(&'static str, ArrayRef, bool)>,
}

impl<'r, R> Columns<'r, R> {
    pub fn of(rows: &'r [R]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    /// Signed, so that readers can subtract columns without wrapping.
    pub fn count(mut self, name: &'static str, value: impl Fn(&R) -> u64) -> Self {
        self.columns.push((
            name,
            Arc::new(Int64Array::from_iter_values(self.rows.iter().map(|row| value(row) as i64))),
            false,
        ));
        self
    }

    pub fn optional(mut self, name: &'static str, value: impl Fn(&R) -> Option<u64>) -> Self {
        let values: Int64Array = self.rows.iter().map(|row| value(row).map(|value| value as i64)).collect();
        self.columns.push((name, Arc::new(values), true));
        self
    }

    pub fn real(mut self, name: &'static str, value: impl Fn(&R) -> f64) -> Self {
        self.columns.push((
            name,
            Arc::new(Float64Array::from_iter_values(self.rows.iter().map(value))),
            false,
        ));
        self
    }

    pub fn text<T: AsRef<str>>(mut self, name: &'static str, value: impl Fn(&R) -> Option<T>) -> Self {
        self.columns.push((name, Arc::new(self.rows.iter().map(value).collect::<StringArray>()), true));
        self
    }

    pub fn batch(self) -> RecordBatch {
        RecordBatch::try_from_iter_with_nullable(self.columns).expect("the columns come from the same rows")
    }
}

/// An open table.
pub(crate) enum Writer {
    Parquet(Box<ArrowWriter<File>>),
    Csv(Box<arrow_csv::Writer<BufWriter<File>>>),
}

impl Writer {
    /// Starts the table called `name` with the columns of `empty`.
    pub fn create(directory: &Path, name: &str, format: Format, empty: &RecordBatch) -> io::Result<Self> {
        let file = File::create_new(directory.join(format.file_name(name)))?;
        if format == Format::Csv {
            let mut writer = Self::Csv(Box::new(arrow_csv::Writer::new(BufWriter::new(file))));
            writer.write(empty)?;
            return Ok(writer);
        }
        let version = KeyValue::new("tidegate.version".into(), FORMAT_VERSION.to_string());
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_max_row_group_row_count(Some(8 * BATCH_ROWS))
            .set_key_value_metadata(Some(vec![version]));
        for field in empty.schema().fields().iter().filter(|field| field.data_type() != &DataType::Utf8) {
            properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
            if field.data_type() == &DataType::Int64 {
                properties = properties
                    .set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED);
            }
        }
        Ok(Self::Parquet(Box::new(ArrowWriter::try_new(file, empty.schema(), Some(properties.build()))?)))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        match self {
            Self::Parquet(writer) => Ok(writer.write(batch)?),
            Self::Csv(writer) => writer.write(batch).map_err(io::Error::other),
        }
    }

    pub fn close(self) -> io::Result<()> {
        match self {
            Self::Parquet(writer) => Ok(writer.close().map(drop)?),
            Self::Csv(writer) => writer.into_inner().into_inner().map(drop).map_err(Into::into),
        }
    }
}
