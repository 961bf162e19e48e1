@echo off
rem Starts the app. uv supplies the Python in .python-version and the libraries.
setlocal
title clusterlab
if not exist "%~dp0pyproject.toml" goto not_extracted
pushd "%~dp0"
set "PATH=%~dp0.uv\Scripts;%PATH%;%USERPROFILE%\.local\bin"
call uv --version >nul 2>&1
if "%errorlevel%"=="0" goto sync_environment

echo Downloading uv, which installs what clusterlab needs.
call py -3 -m venv .uv >nul 2>&1
if not "%errorlevel%"=="0" call python -m venv .uv >nul 2>&1
if not exist .uv\Scripts\python.exe goto uv_missing
.uv\Scripts\python.exe -m pip install --quiet --only-binary :all: uv
if not "%errorlevel%"=="0" goto uv_missing

:sync_environment
echo Starting clusterlab. The first start needs the internet and takes a few minutes.
call uv sync --inexact --no-compile-bytecode
if not "%errorlevel%"=="0" goto sync_failed
rem Tried once, so that a start without the internet never waits. The app offers it too.
if exist .venv\model-requested goto start_app
type nul >.venv\model-requested
echo Downloading the language model that groups comments by meaning.
.venv\Scripts\python.exe -m clusterlab.cli download-model

:start_app
.venv\Scripts\python.exe -m clusterlab.cli %*
if errorlevel 1 goto exit_with_error
exit /b 0

:not_extracted
echo clusterlab cannot start from inside the zip.
echo Right-click the zip, choose "Extract All", and double-click this file in the new folder.
goto exit_with_error

:uv_missing
echo.
echo clusterlab needs uv, a free program that installs Python and its libraries.
echo Connect to the internet, paste this line into PowerShell, and start again:
echo.
echo   powershell -ExecutionPolicy ByPass -c "irm https://astral.sh/uv/install.ps1 | iex"
goto exit_with_error

:sync_failed
echo.
echo clusterlab could not be set up, for the reason given above.
echo Check the internet connection, that 2 GB of disk space is free, and that this folder is
echo in a place of your own with a short path, such as Documents. Then start again.

:exit_with_error
pause
exit /b 1
